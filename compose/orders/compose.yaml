# A broker, a service that moves orders from its queue into Redis, and that Redis.
# The service's variables select common consumer bugs; service/config.go lists their values.
services:
  broker:
    image: ${BROKER_IMAGE:-mqchaos/mqbroker}
    environment: { BROKER_NAME: broker }
    ports: ["61613"]
    volumes:
      - ../failover/activemq.xml:/opt/apache-activemq/conf/activemq.xml:ro
      - store:/opt/apache-activemq/data

  orders:
    image: ${ORDERS_IMAGE:-mqchaos/orders}
    environment:
      ACKNOWLEDGE: ${ACKNOWLEDGE:-last}
      PROCESSING: ${PROCESSING:-batch}
      STORE: ${STORE:-hash}
      ON_DISCONNECT: ${ON_DISCONNECT:-reconnect}
      REJECT: ${REJECT:-}
    restart: ${RESTART:-no}
    depends_on: [broker, redis]

  redis:
    image: ${REDIS_IMAGE:-mqchaos/redis}

volumes:
  store:
