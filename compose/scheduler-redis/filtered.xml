<!-- Jobs in Redis too. Occurrences that fall due while no broker is active are dropped. -->
<beans xmlns="http://www.springframework.org/schema/beans"
       xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
       xsi:schemaLocation="
         http://www.springframework.org/schema/beans http://www.springframework.org/schema/beans/spring-beans.xsd
         http://activemq.apache.org/schema/core http://activemq.apache.org/schema/core/activemq-core.xsd">

  <bean class="org.springframework.beans.factory.config.PropertyPlaceholderConfigurer"/>

  <bean id="dropOverdue" class="org.apache.activemq.broker.scheduler.redis.RedisJobSchedulerStoreFilterExpiredFactory"/>

  <broker xmlns="http://activemq.apache.org/schema/core"
          brokerName="${BROKER_NAME}" dataDirectory="${activemq.data}" schedulerSupport="true">
    <jobSchedulerStore>
      <bean xmlns="http://www.springframework.org/schema/beans"
            class="org.apache.activemq.broker.scheduler.redis.RedisJobSchedulerStore">
        <property name="redisAddress" value="${REDIS_ADDRESS}"/>
        <property name="filterFactory" ref="dropOverdue"/>
      </bean>
    </jobSchedulerStore>
    <persistenceAdapter>
      <kahaDB directory="${activemq.data}/kahadb"/>
    </persistenceAdapter>
    <transportConnectors>
      <transportConnector name="stomp" uri="stomp://0.0.0.0:61613"/>
    </transportConnectors>
  </broker>
</beans>
