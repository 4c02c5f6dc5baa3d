"""The one resolved config that every command reads, and each quantity derived from it."""
