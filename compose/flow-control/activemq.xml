<!-- Both nodes of the pair read this file, on mqbroker and on ActiveMQ alike. -->
<beans xmlns="http://www.springframework.org/schema/beans"
       xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
       xsi:schemaLocation="
         http://www.springframework.org/schema/beans http://www.springframework.org/schema/beans/spring-beans.xsd
         http://activemq.apache.org/schema/core http://activemq.apache.org/schema/core/activemq-core.xsd">

  <bean class="org.springframework.beans.factory.config.PropertyPlaceholderConfigurer"/>

  <broker xmlns="http://activemq.apache.org/schema/core"
          brokerName="${BROKER_NAME}" dataDirectory="${activemq.data}" useJmx="false">
    <destinationPolicy>
      <policyMap>
        <policyEntries>
          <!-- foo and every queue below it has memory for two messages of 60 KiB. -->
          <policyEntry queue="foo.>" producerFlowControl="true" memoryLimit="100kb" expireMessagesPeriod="100">
            <pendingQueuePolicy>
              <vmQueueCursor/>
            </pendingQueuePolicy>
          </policyEntry>
        </policyEntries>
      </policyMap>
    </destinationPolicy>
    <persistenceAdapter>
      <kahaDB directory="${activemq.data}/kahadb">
        <locker>
          <shared-file-locker lockAcquireSleepInterval="10"/>
        </locker>
      </kahaDB>
    </persistenceAdapter>
    <transportConnectors>
      <!-- mqbroker serves AMQP here too. -->
      <transportConnector name="openwire" uri="tcp://0.0.0.0:61616?wireFormat.idleTimeout=1500"/>
      <transportConnector name="stomp" uri="stomp://0.0.0.0:61613"/>
    </transportConnectors>
  </broker>
</beans>
