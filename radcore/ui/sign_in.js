// Tells the server that someone is at the page, and takes the page off the screen when the sign-in has ended.
if (!window.radcoreWatching) {
  window.radcoreWatching = true;
  const WATCH = "/auth/watch?sign-in=SIGN_IN_ID";
  let socket, told = -Infinity, signingOut = false;

  const connect = () => {
    socket = new WebSocket(location.origin.replace("http", "ws") + WATCH);
    socket.onclose = async () => {
      const answer = await fetch(WATCH).catch(() => null);
      if (answer?.status !== 403) return setTimeout(connect, 2000);
      document.documentElement.style.visibility = "hidden";
      if (!signingOut) location.reload();  // which would cut short the visit to the provider
    };
  };
  connect();

  for (const type of ["pointerdown", "pointermove", "keydown", "wheel"]) {
    window.addEventListener(type, ({ timeStamp }) => {
      if (timeStamp - told < 1000 || socket.readyState !== WebSocket.OPEN) return;
      told = timeStamp;
      socket.send("");
    }, { capture: true, passive: true });
  }
  window.addEventListener("submit", ({ target }) => (signingOut ||= target.matches(".sign-out")), true);
}
