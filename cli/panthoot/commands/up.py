"""`panthoot up`."""

import threading

from panthoot.commands.common import (
    BundleFolder,
    Config,
    Data,
    Inbox,
    Port,
    SpeciesList,
    load_settings,
    say,
    stop_on_signal,
)


def up(
    inbox: Inbox,
    data: Data = None,
    port: Port = None,
    species_list: SpeciesList = None,
    bundle: BundleFolder = None,
    config: Config = None,
) -> None:
    """Run a station, a broker and HQ on this machine."""
    from panthoot_agent.health.mount import make_inbox
    from panthoot_agent.link.identity import own_identity, with_own_name
    from panthoot_agent.station import run_station
    from panthoot_cloud.hq import open_hq
    from panthoot_cloud.stations.embedded_broker import embedded_broker
    from panthoot_cloud.stations.identities import hand_over
    from panthoot_core.inference.selection import Selection
    from panthoot_core.runtime.threads import run_together

    settings = with_own_name(load_settings(config, data=data, port=port, species_list=species_list, bundle=bundle))
    folder, selection = make_inbox(inbox, settings.data), Selection(settings)
    settings = settings.model_copy(update={"media_folders": {**settings.media_folders, settings.station: folder}})
    models = selection.current()
    with embedded_broker() as broker, open_hq(settings, broker) as hq:
        hand_over(hq.parts.store, settings.station, own_identity(settings).sender.key)
        say(f"Models:   {models.name}, {models.compile()}")
        say(f"Data:     {settings.data}")
        say(f"Inbox:    {folder}, of station {settings.station}")
        stop = stop_on_signal()
        say(f"Sign in:  {hq.sign_in_link}")

        def station(stop: threading.Event) -> None:
            hq.consumer.connected.wait(timeout=5)  # or a backlog's first messages would wait for their retry
            run_station(folder, settings, selection, broker, stop)

        run_together(stop, hq.run, station)
