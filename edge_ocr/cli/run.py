"""`edge-ocr run`."""

from edge_ocr.cli.options import ApiPortOption, HostOption, ModelsOption, SiteOption


def run(
    site: SiteOption,
    host: HostOption = None,
    port: ApiPortOption = None,
    models: ModelsOption = None,
) -> None:
    """Read a calibrated site on schedule, and serve the readings."""
    from edge_ocr.cli.serve import serve
    from edge_ocr.profile.site import Site
    from edge_ocr.reader import Reader
    from edge_ocr.service.eyes import Eyes

    serve(Site(site), Eyes(Reader(models)), host, port)
