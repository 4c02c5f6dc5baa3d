"""Vocabulary shared by every layer: places in files, values, findings, file trees and the cache."""
