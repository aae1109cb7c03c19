# An overlay that adds a standby which never takes over.
services:
  standby:
    image: ${FAULTY_BROKER_IMAGE:-mqchaos/faulty-broker}
    environment: { DEFECT: never-listen }
