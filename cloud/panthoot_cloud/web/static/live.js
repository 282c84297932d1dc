const feed = document.getElementById("feed");
const connection = document.getElementById("connection");

function show(state) {
  connection.textContent = connection.className = state;
}

function listen() {
  const events = new EventSource("/events");
  events.onopen = () => show("live");
  events.onmessage = (event) => {
    feed.innerHTML = JSON.parse(event.data);
  };
  events.onerror = async () => {
    show("reconnecting");
    // The browser retries a dropped connection by itself, but not one that was answered with an error.
    if (events.readyState !== EventSource.CLOSED) return;
    const answer = await fetch("/api/v1/status").catch(() => null);
    if (answer?.status === 401) location.assign("/sign-in");
    else setTimeout(listen, 5000);
  };
}

listen();
