# An overlay for compose/orders, which replaces its broker.
services:
  broker:
    image: ${FAULTY_BROKER_IMAGE:-mqchaos/faulty-broker}
    environment: { DEFECT: "${DEFECT:-none}" }
    volumes: !reset []
