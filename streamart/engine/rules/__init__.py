"""The ART1 learning rules, and the searches behind them."""
