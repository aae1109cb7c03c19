<?xml version="1.0" encoding="UTF-8"?>
<config xmlns="http://area51.dev/xsd/amqrabbitbridge/v1">
  <activemq hostname="broker-a, broker-b:62626, ::1" clientId="zoë">
    <credentials>
      <username>reader</username>
      <password>hunter2</password>
    </credentials>
    <topic topic="trains">
      <log label="Züge"/>
      <bridge routingKey="trains.raw"/>
      <graphite metric="feeds.trains"/>
      <bridge routingKey="trains" exchange="feeds" gzip="true"/>
      <exitAfterNoMessages idleTTL="5"/>
    </topic>
    <queue queue="orders" prefetch="10">
      <graphite metric="orders" exchange="metrics" metricNameInBody="true" period="5" initialDelay="0"/>
      <log label="orders" min="0" period="30" initialDelay="2"/>
    </queue>
  </activemq>
  <activemq hostname="retired" disabled="true"/>
  <rabbitmq hostname="rabbitmq" vhost="feeds">
    <credentials>
      <username>writer</username>
      <password>${RABBIT_PASSWORD:hunter3}</password>
    </credentials>
  </rabbitmq>
</config>
