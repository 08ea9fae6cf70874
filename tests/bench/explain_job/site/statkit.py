"""What featurekit depends on. The project does not import it itself."""


def spread(columns, ddof=0):
    return columns.std(axis=0, ddof=ddof)
