"""Reads what other tools, people and models write: findings, SARIF, JUnit reports and LCOV coverage."""
