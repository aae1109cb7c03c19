<config xmlns="http://area51.dev/xsd/amqrabbitbridge/v1">
  <rabbitmq hostname="rabbitmq">
    <credentials>
      <username>bridge</username>
      <password>${RABBIT_PASSWORD}</password>
    </credentials>
  </rabbitmq>

  <activemq hostname="broker-a,broker-b">
    <credentials>
      <username>bridge</username>
      <password>broker-secret</password>
    </credentials>

    <queue queue="orders"><bridge routingKey="orders"/></queue>
    <queue queue="invoices"><bridge routingKey="invoices"/></queue>
    <queue queue="scans"><bridge routingKey="scans"/></queue>
    <queue queue="payments"><bridge routingKey="payments"/></queue>
    <topic topic="prices"><bridge routingKey="prices"/></topic>
  </activemq>
</config>
