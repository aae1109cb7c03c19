<!-- Both nodes read this file, on mqbroker and on ActiveMQ alike. -->
<beans xmlns="http://www.springframework.org/schema/beans"
       xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
       xsi:schemaLocation="
         http://www.springframework.org/schema/beans http://www.springframework.org/schema/beans/spring-beans.xsd
         http://activemq.apache.org/schema/core http://activemq.apache.org/schema/core/activemq-core.xsd">

  <bean class="org.springframework.beans.factory.config.PropertyPlaceholderConfigurer"/>

  <broker xmlns="http://activemq.apache.org/schema/core"
          brokerName="${BROKER_NAME}" dataDirectory="${activemq.data}" useJmx="false">
    <persistenceAdapter>
      <kahaDB directory="${activemq.data}/kahadb" journalDiskSyncStrategy="${SYNC_STRATEGY:always}">
        <locker>
          <!-- By default ActiveMQ's standby tries the lock only every 10 s. -->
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
