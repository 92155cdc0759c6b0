"""The JSON API, from which its OpenAPI description is made."""
