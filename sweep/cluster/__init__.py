"""Sweeps as Ray jobs, which outlive the client that submits them."""
