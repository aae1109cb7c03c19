# One test broker. DEFECT selects its bug, from those in broker/defect.go.
services:
  broker:
    image: ${FAULTY_BROKER_IMAGE:-mqchaos/faulty-broker}
    environment: { DEFECT: "${DEFECT:-none}", SERVER: "${SERVER:-}" }
    ports: ["61613"]
