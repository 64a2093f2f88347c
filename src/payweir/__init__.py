"""From a file of payments to a fraud detector."""
