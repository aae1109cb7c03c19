<?xml version="1.0" encoding="UTF-8"?>
<beans xmlns="http://www.springframework.org/schema/beans">
  <broker xmlns="http://activemq.apache.org/schema/core" id="broker" brokerName="west 1" advisorySupport="false"
          deleteAllMessagesOnStartup="true" schedulerSupport="false" maxSchedulerRepeatAllowed="7" useJmx="true">
    <destinationPolicy><policyMap>
      <policyEntries>
        <policyEntry queue="a.>, b" memoryLimit="100kb" producerFlowControl="false" storeUsageHighWaterMark="80"
                     sendFailIfNoSpace="true" prioritizedMessages="false" expireMessagesPeriod="250"
                     allConsumersExclusiveByDefault="true" useConsumerPriority="false" queuePrefetch="1"
                     queueBrowserPrefetch="2" advisoryWhenFull="true" includeBodyForAdvisory="true">
          <pendingQueuePolicy><vmQueueCursor/></pendingQueuePolicy>
          <deadLetterStrategy>
            <individualDeadLetterStrategy queuePrefix="" queueSuffix=".dead" useQueueForTopicMessages="false"
                                          destinationPerDurableSubscriber="true" processNonPersistent="true" expiration="60000"/>
          </deadLetterStrategy>
        </policyEntry>
        <policyEntry topic="news" topicPrefetch="3" durableTopicPrefetch="4">
          <pendingQueuePolicy><vmQueueCursor/></pendingQueuePolicy>
          <pendingDurableSubscriberPolicy><vmDurableCursor/></pendingDurableSubscriberPolicy>
          <pendingMessageLimitStrategy><constantPendingMessageLimitStrategy limit="5"/></pendingMessageLimitStrategy>
          <deadLetterStrategy>
            <sharedDeadLetterStrategy processExpired="false" processNonPersistent="false">
              <deadLetterQueue><queue physicalName="morgue"/></deadLetterQueue>
            </sharedDeadLetterStrategy>
          </deadLetterStrategy>
        </policyEntry>
        <policyEntry tempTopic="true">
          <pendingSubscriberPolicy><vmCursor/></pendingSubscriberPolicy>
          <deadLetterStrategy><discarding/></deadLetterStrategy>
        </policyEntry>
      </policyEntries>
    </policyMap></destinationPolicy>
    <destinations>
      <queue physicalName="café"/>
      <topic name="prices" physicalName="news"/>
    </destinations>
    <destinationInterceptors><virtualDestinationInterceptor><virtualDestinations>
      <virtualTopic name="fan.>" prefix="to.*." postfix=".in" selectorAware="true"/>
      <compositeQueue name="in" forwardOnly="false" sendWhenNotMatched="true">
        <forwardTo>
          <topic physicalName="audit"/>
          <filteredDestination queue="big" selector="total &gt; 100"/>
        </forwardTo>
      </compositeQueue>
    </virtualDestinations></virtualDestinationInterceptor></destinationInterceptors>
    <plugins>
      <redeliveryPlugin fallbackToDeadLetter="false" sendToDlqIfMaxRetriesExceeded="false">
        <redeliveryPolicyMap><redeliveryPolicyMap><redeliveryPolicyEntries>
          <redeliveryPolicy queue="a.>" maximumRedeliveries="-1" initialRedeliveryDelay="10" redeliveryDelay="20"
                            maximumRedeliveryDelay="30" useExponentialBackOff="true" useCollisionAvoidance="true"/>
          <redeliveryPolicy topic="news" backOffMultiplier="2" collisionAvoidancePercent="50"/>
        </redeliveryPolicyEntries></redeliveryPolicyMap></redeliveryPolicyMap>
      </redeliveryPlugin>
    </plugins>
    <persistenceAdapter>
      <kahaDB directory="${activemq.data}/journal" journalDiskSyncStrategy="never">
        <locker><shared-file-locker failIfLocked="true"/></locker>
      </kahaDB>
    </persistenceAdapter>
    <systemUsage><systemUsage sendFailIfNoSpaceAfterTimeout="3000">
      <memoryUsage><memoryUsage percentOfJvmHeap="50"/></memoryUsage>
      <storeUsage><storeUsage limit="2 GB"/></storeUsage>
      <tempUsage><tempUsage limit="64m"/></tempUsage>
    </systemUsage></systemUsage>
    <transportConnectors>
      <transportConnector name="all" uri="nio://0.0.0.0:61616?maximumConnections=7&amp;wireFormat.maxFrameSize=9223372036854775807"/>
      <transportConnector uri="stomp+nio://[::1]:61613?wireFormat.maxDataLength=2048&amp;wireFormat.maxFrameSize=4096&amp;
          transport.defaultHeartBeat=5000,0&amp;transport.hbGracePeriodMultiplier=2&amp;transport.connectAttemptTimeout=500"/>
      <transportConnector name="amqp" uri="amqp://localhost:5672?wireFormat.idleTimeout=0&amp;wireFormat.maxAmqpFrameSize=512&amp;wireFormat.producerCredit=9"/>
      <transportConnector name="devices" uri="mqtt://0.0.0.0:1883?transport.defaultKeepAlive=1"/>
    </transportConnectors>
  </broker>
</beans>
