"""What a worker needs of Kafka, as an interface, and a version of it that needs no broker."""
