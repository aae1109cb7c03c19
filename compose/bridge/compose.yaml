# A master/slave pair, the bridge, RabbitMQ, and a carbon for each form of metric.
# BRIDGE_CONFIG=mixed.xml bridges the traffic of the soak, and sends no metrics.
x-broker: &broker
  image: ${BROKER_IMAGE:-mqchaos/mqbroker}
  ports: ["61613", "61616"]
  volumes:
    - ../failover/activemq.xml:/opt/apache-activemq/conf/activemq.xml:ro
    - store:/opt/apache-activemq/data

x-carbon: &carbon
  AMQP_HOST: rabbitmq
  AMQP_USER: bridge
  AMQP_PASSWORD: &password rabbit-secret

services:
  broker-a:
    <<: *broker
    environment: { BROKER_NAME: broker-a }
  broker-b:
    <<: *broker
    environment: { BROKER_NAME: broker-b }

  bridge:
    image: ${BRIDGE_IMAGE:-mqchaos/mqbroker}
    command: [bridge, /config.xml]
    environment: { RABBIT_PASSWORD: *password }
    volumes: ["./${BRIDGE_CONFIG:-bridge.xml}:/config.xml:ro"]
    stop_grace_period: 5s

  rabbitmq:
    image: ${RABBITMQ_IMAGE:-mqchaos/rabbitmq}
    ports: ["5672"]
    cpu_shares: 4096 # Everything else waits for its two boots.
    environment:
      RABBITMQ_DEFAULT_USER: bridge
      RABBITMQ_DEFAULT_PASS: *password
      # With one scheduler, loading code need not wait for another on a busy machine.
      RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS: +S 1 -rabbit max_message_size 1048576

  carbon:
    image: ${CARBON_IMAGE:-mqchaos/carbon}
    environment: *carbon
  carbon-named:
    image: ${CARBON_IMAGE:-mqchaos/carbon}
    environment: { <<: *carbon, AMQP_EXCHANGE: graphite-named, AMQP_METRIC_NAME_IN_BODY: "True" }

volumes:
  store:
