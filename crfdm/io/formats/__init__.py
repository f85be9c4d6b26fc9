"""The formats besides column files. Each is a module whose `read(path, request)` yields documents.

A format of text and spans yields `Document`s, and one that is already cut into tokens `TokenDocument`s.
`io.detection` lists them.
"""
