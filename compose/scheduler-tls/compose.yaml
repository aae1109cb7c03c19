# One Redis with TLS and a password, and brokers that reach it rightly and wrongly.
# CERTIFICATES is a directory with redis.key, redis.pem for the name "redis", the
# ca.pem that signed it, and a stranger.pem that did not.
x-broker: &broker
  image: ${BROKER_IMAGE:-mqchaos/mqbroker}
  ports: ["61613"]
  volumes:
    - ../scheduler-redis/activemq.xml:/opt/apache-activemq/conf/activemq.xml:ro
    - ${CERTIFICATES:?}:/certificates:ro

x-environment: &environment
  BROKER_NAME: broker
  REDIS_PASSWORD: ${REDIS_PASSWORD:?}
  SSL_CERT_FILE: /certificates/ca.pem

# Each broker has a database of its own, or they would take the jobs from one another.
services:
  right:
    <<: *broker
    environment: { <<: *environment, REDIS_ADDRESS: "rediss://redis:6379/0" }
  wrong-password:
    <<: *broker
    environment: { <<: *environment, REDIS_ADDRESS: "rediss://redis:6379/1", REDIS_PASSWORD: "not-${REDIS_PASSWORD}" }
  wrong-name:
    <<: *broker
    environment: { <<: *environment, REDIS_ADDRESS: "rediss://alias:6379/2" }
  any-name:
    <<: *broker
    environment: { <<: *environment, REDIS_ADDRESS: "rediss://alias:6379/3", REDIS_CHECK_HOST: "false" }
  any-name-wrong-chain:
    <<: *broker
    environment:
      <<: *environment
      REDIS_ADDRESS: rediss://alias:6379/4
      REDIS_CHECK_HOST: "false"
      SSL_CERT_FILE: /certificates/stranger.pem

  redis:
    image: ${REDIS_IMAGE:-mqchaos/redis}
    command: >
      --port 0 --tls-port 6379 --tls-auth-clients no --requirepass ${REDIS_PASSWORD}
      --tls-cert-file /certificates/redis.pem --tls-key-file /certificates/redis.key
    environment: { REDISCLI_AUTH: "${REDIS_PASSWORD}" }
    healthcheck:
      test: [CMD, redis-cli, -e, --tls, --cacert, /certificates/ca.pem, ping]
    volumes: ["${CERTIFICATES}:/certificates:ro"]
    networks:
      default: { aliases: [alias] }
