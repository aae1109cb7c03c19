<!-- Jobs in the shared store, on mqbroker and on ActiveMQ alike. -->
<beans xmlns="http://www.springframework.org/schema/beans"
       xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
       xsi:schemaLocation="
         http://www.springframework.org/schema/beans http://www.springframework.org/schema/beans/spring-beans.xsd
         http://activemq.apache.org/schema/core http://activemq.apache.org/schema/core/activemq-core.xsd">

  <bean class="org.springframework.beans.factory.config.PropertyPlaceholderConfigurer"/>

  <!-- ActiveMQ would keep its jobs in a directory named after each broker, which a pair does not share. -->
  <broker xmlns="http://activemq.apache.org/schema/core"
          brokerName="${BROKER_NAME}" dataDirectory="${activemq.data}" useJmx="false"
          schedulerSupport="true" schedulerDirectory="${activemq.data}/scheduler">
    <persistenceAdapter>
      <kahaDB directory="${activemq.data}/kahadb">
        <locker>
          <shared-file-locker lockAcquireSleepInterval="10"/>
        </locker>
      </kahaDB>
    </persistenceAdapter>
    <transportConnectors>
      <transportConnector name="openwire" uri="tcp://0.0.0.0:61616"/>
      <transportConnector name="stomp" uri="stomp://0.0.0.0:61613"/>
    </transportConnectors>
  </broker>
</beans>
