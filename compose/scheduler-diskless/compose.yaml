# A broker that loses its disk at each restart, so that only Redis has its jobs.
services:
  broker:
    image: ${BROKER_IMAGE:-mqchaos/mqbroker}
    ports: ["61613"]
    environment: { BROKER_NAME: broker, REDIS_ADDRESS: "redis://redis:6379" }
    volumes: ["../scheduler-redis/activemq.xml:/opt/apache-activemq/conf/activemq.xml:ro"]
    tmpfs: ["/opt/apache-activemq/data:uid=65532"]
  redis:
    image: ${REDIS_IMAGE:-mqchaos/redis}
    command: --appendonly ${APPEND_ONLY:-yes}
