<!-- Every broker of every network reads this file, on mqbroker and on ActiveMQ alike. -->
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
          <!-- With its audit on, ActiveMQ takes a message that comes back for a duplicate. -->
          <policyEntry queue=">" enableAudit="false">
            <networkBridgeFilterFactory>
              <conditionalNetworkBridgeFilterFactory replayWhenNoConsumers="true"/>
            </networkBridgeFilterFactory>
          </policyEntry>
          <policyEntry queue="${QUEUE_WITHOUT_REPLAY:none}">
            <networkBridgeFilterFactory>
              <conditionalNetworkBridgeFilterFactory replayWhenNoConsumers="false"/>
            </networkBridgeFilterFactory>
          </policyEntry>
        </policyEntries>
      </policyMap>
    </destinationPolicy>
    <networkConnectors>
      <!-- By default ActiveMQ waits up to 30 s before it links again. -->
      <networkConnector name="neighbours" networkTTL="2" decreaseNetworkConsumerPriority="true"
                        uri="${PEERS}?initialReconnectDelay=200&amp;useExponentialBackOff=false"/>
    </networkConnectors>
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
