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
    <topic topic="prices"><bridge routingKey="prices"/></topic>
    <queue queue="scans"><bridge routingKey="scans"/></queue>
    <queue queue="letters"><bridge routingKey="letters"/></queue>
    <queue queue="strays"><bridge routingKey="strays" exchange="lost-and-found"/></queue>
    <queue queue="archives"><bridge routingKey="archives" gzip="true"/></queue>

    <queue queue="visits">
      <bridge routingKey="visits"/>
      <log label="visits" period="1"/>
      <log label="crowds" period="1" min="1000"/>
      <graphite metric="site.visits" period="1"/>
      <graphite metric="site.visits" period="1" exchange="graphite-named" metricNameInBody="true"/>
    </queue>
  </activemq>
</config>
