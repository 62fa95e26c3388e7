import gc
import signal

# A background job may ignore these, and would pass that on to the commands under test.
signal.signal(signal.SIGINT, signal.default_int_handler)
signal.signal(signal.SIGHUP, signal.SIG_DFL)


def pytest_collection_finish():
    gc.freeze()  # or each full collection would walk all that the test files import
