# Two regions that share no disk. The west's broker runs all along, and takes
# over the scheduled jobs once its Redis replica is promoted.
x-broker: &broker
  image: ${BROKER_IMAGE:-mqchaos/mqbroker}
  ports: ["61613", "8161"]
  volumes:
    - ../scheduler-redis/activemq.xml:/opt/apache-activemq/conf/activemq.xml:ro

services:
  broker-east:
    <<: *broker
    environment: { BROKER_NAME: broker-east, REDIS_ADDRESS: "redis://redis-east:6379" }
  redis-east:
    image: ${REDIS_IMAGE:-mqchaos/redis}
    command: [--repl-diskless-sync-delay, "0"]

  broker-west:
    <<: *broker
    environment: { BROKER_NAME: broker-west, REDIS_ADDRESS: "redis://${WEST_REDIS:-redis-west}:6379" }
  redis-west:
    image: ${REDIS_IMAGE:-mqchaos/redis}
    command: [--replicaof, redis-east, "6379"]
