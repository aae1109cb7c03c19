<!-- Both nodes read this file, on mqbroker and on ActiveMQ alike. -->
<beans xmlns="http://www.springframework.org/schema/beans"
       xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
       xsi:schemaLocation="
         http://www.springframework.org/schema/beans http://www.springframework.org/schema/beans/spring-beans.xsd
         http://activemq.apache.org/schema/core http://activemq.apache.org/schema/core/activemq-core.xsd">

  <bean class="org.springframework.beans.factory.config.PropertyPlaceholderConfigurer"/>

  <!-- ActiveMQ keeps delayed redeliveries in its scheduler, which by default a pair does not share. -->
  <broker xmlns="http://activemq.apache.org/schema/core"
          brokerName="${BROKER_NAME}" dataDirectory="${activemq.data}" useJmx="false" schedulerSupport="true"
          schedulerDirectory="${activemq.data}/scheduler">
    <destinationPolicy>
      <policyMap>
        <policyEntries>
          <policyEntry queue=">" prioritizedMessages="true" expireMessagesPeriod="100">
            <deadLetterStrategy>
              <individualDeadLetterStrategy queuePrefix="dead."/>
            </deadLetterStrategy>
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
    <plugins>
      <redeliveryPlugin>
        <redeliveryPolicyMap>
          <redeliveryPolicyMap>
            <defaultEntry>
              <!-- ActiveMQ allows no shorter delay. -->
              <redeliveryPolicy maximumRedeliveries="2" initialRedeliveryDelay="1000" redeliveryDelay="1000"/>
            </defaultEntry>
          </redeliveryPolicyMap>
        </redeliveryPolicyMap>
      </redeliveryPlugin>
    </plugins>
    <transportConnectors>
      <!-- mqbroker serves AMQP here too. -->
      <transportConnector name="openwire" uri="tcp://0.0.0.0:61616?wireFormat.maxFrameSize=1048576"/>
      <transportConnector name="stomp" uri="stomp://0.0.0.0:61613?wireFormat.maxFrameSize=1048576"/>
    </transportConnectors>
  </broker>
</beans>
