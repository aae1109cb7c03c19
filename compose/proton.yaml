# An overlay for any topology: a container in which to run Qpid Proton's clients.
services:
  proton:
    image: ${PROTON_IMAGE}
