<!-- Every limit has its default, but for the memory. -->
<broker xmlns="http://activemq.apache.org/schema/core" brokerName="broker" dataDirectory="${activemq.data}">
  <systemUsage>
    <systemUsage>
      <memoryUsage>
        <memoryUsage limit="64 mb"/>
      </memoryUsage>
    </systemUsage>
  </systemUsage>
  <transportConnectors>
    <transportConnector name="openwire" uri="tcp://0.0.0.0:61616"/>
    <transportConnector name="stomp" uri="stomp://0.0.0.0:61613"/>
  </transportConnectors>
</broker>
