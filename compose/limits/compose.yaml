# One broker that the kernel kills if its clients can make it take more than 512 MiB.
services:
  broker:
    image: ${BROKER_IMAGE:-mqchaos/mqbroker}
    ports: ["61613", "61616"]
    mem_limit: 512m
    memswap_limit: 512m
    volumes:
      - ./activemq.xml:/opt/apache-activemq/conf/activemq.xml:ro
