"""From words and circuits to weighted-sum gates."""
