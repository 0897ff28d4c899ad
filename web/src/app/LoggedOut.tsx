import { logIn, logoutCause } from "../gateway/connection";
import { Problem } from "../ui/Notice";

export function LoggedOut() {
  const submit = (event: Event) => {
    event.preventDefault();
    logIn(new FormData(event.currentTarget as HTMLFormElement).get("link") as string);
  };
  return (
    <main class="logged-out">
      <img src="/icon.svg" alt="" />
      <h1>Log in to Pilothouse</h1>
      <Problem text={logoutCause.value} />
      <p>
        On the gateway, run <code>pilothouse devices invite</code> for a new link. Open it here, or
        scan its QR code.
      </p>
      <form onSubmit={submit}>
        <label class="field">
          Or paste the link
          <input name="link" type="password" autocomplete="off" required />
        </label>
        <button class="primary">Log in</button>
      </form>
    </main>
  );
}
