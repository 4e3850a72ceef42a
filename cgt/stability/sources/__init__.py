"""Where an excess concept gets its rows: a table, a list, a separation oracle, or bounds."""
