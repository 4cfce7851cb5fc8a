"""The log on Apache Kafka. No other package imports kafka-python."""
