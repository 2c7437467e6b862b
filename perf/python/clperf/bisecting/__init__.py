"""Has the gate judge one commit after another."""
