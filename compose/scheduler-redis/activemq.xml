<!-- Jobs in Redis too. Those that fall due while no broker is active fire at once. -->
<beans xmlns="http://www.springframework.org/schema/beans"
       xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
       xsi:schemaLocation="
         http://www.springframework.org/schema/beans http://www.springframework.org/schema/beans/spring-beans.xsd
         http://activemq.apache.org/schema/core http://activemq.apache.org/schema/core/activemq-core.xsd">

  <bean class="org.springframework.beans.factory.config.PropertyPlaceholderConfigurer"/>

  <broker xmlns="http://activemq.apache.org/schema/core"
          brokerName="${BROKER_NAME}" dataDirectory="${activemq.data}" schedulerSupport="true">
    <jobSchedulerStore>
      <bean xmlns="http://www.springframework.org/schema/beans"
            class="org.apache.activemq.broker.scheduler.redis.RedisJobSchedulerStore">
        <property name="redisAddress" value="${REDIS_ADDRESS}"/>
        <property name="redisPassword" value="${REDIS_PASSWORD:}"/>
        <property name="sslEnableEndpointIdentification" value="${REDIS_CHECK_HOST:true}"/>
      </bean>
    </jobSchedulerStore>
    <persistenceAdapter>
      <kahaDB directory="${activemq.data}/kahadb"/>
    </persistenceAdapter>
    <transportConnectors>
      <transportConnector name="openwire" uri="tcp://0.0.0.0:61616"/>
      <transportConnector name="stomp" uri="stomp://0.0.0.0:61613"/>
    </transportConnectors>
  </broker>
</beans>
