"""Words to frozen vectors: tables and word pieces."""
