"""Builds the hub, at the first call of one of its tools. No other module of the daemon imports the hub."""

from contextlib import AsyncExitStack
from dataclasses import replace

from webporter.browser.pool import BrowserPool
from webporter.config.loader import Startup
from webporter.container.async_docker import AsyncDocker
from webporter.container.programs import ProgramRunner
from webporter.hub.service import Hub
from webporter.hub.tool import Services
from webporter.read.convert import ConvertService
from webporter.read.download import Downloader
from webporter.workers.pool import WorkerPool


async def start(
    stack: AsyncExitStack,
    startup: Startup,
    downloader: Downloader,
    converter: ConvertService,
    browsers: BrowserPool,
) -> Hub:
    settings, workers = startup.settings, WorkerPool("webporter.hub.jobs")
    stack.push_async_callback(workers.close)
    ocr = replace(converter.ocr, workers=workers)  # The copy shares the limit on runs of tesseract.
    images = {language: image for language, _, image in (one.partition("=") for one in settings.code_images)}
    programs = ProgramRunner(AsyncDocker(startup.paths.instance), images)
    stack.push_async_callback(programs.close)
    services = Services(settings, workers, ocr, converter.transcriber, programs, browsers)
    return Hub(services, downloader, converter.uploads)
