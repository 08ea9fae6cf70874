import { useErrorBoundary, useLayoutEffect, useRef } from "preact/hooks";
import { connection } from "../api/connection";
import { Empty } from "../parts/basics";
import { Dialog } from "../parts/dialog";
import { Toast } from "../parts/toast";
import { CompareView } from "../views/compare/view";
import { LeaderboardView } from "../views/leaderboard/view";
import { QueueView } from "../views/queue/view";
import { RunView } from "../views/run/view";
import { RunsView } from "../views/run_list/view";
import { SweepsView } from "../views/sweep/list";
import { SweepView } from "../views/sweep/view";
import { address } from "./address";
import { showShortcuts } from "./keyboard";
import { useSignal } from "./signal";
import { theme, toggleTheme } from "./theme";

const sections = [
  { path: "/", title: "Queue", View: QueueView },
  { path: "/runs", title: "Runs", View: RunsView },
  { path: "/compare", title: "Compare", View: CompareView },
  { path: "/leaderboard", title: "Leaderboard", View: LeaderboardView },
  { path: "/sweeps", title: "Sweeps", View: SweepsView },
];

// The navigation leads back to each section as it was left.
const lastQueries = new Map<string, string>();

/** A mangled address names no run, which its view then says. */
function decoded(segment: string): string {
  try {
    return decodeURIComponent(segment);
  } catch {
    return segment;
  }
}

function Page({ section, id }: { section: string; id: string }) {
  const [error] = useErrorBoundary((fault) => console.error(fault));
  if (error) return <Empty title="This view failed">{String(error)}</Empty>;
  if (id && section === "/runs") return <RunView reference={decoded(id)} />;
  if (id && section === "/sweeps") return <SweepView reference={decoded(id)} />;
  const View = sections.find(({ path }) => path === section)?.View;
  if (View && !id) return <View />;
  return (
    <Empty title="No such page">
      Go to <a href="/">the queue</a>.
    </Empty>
  );
}

function ConnectionBanner() {
  const state = useSignal(connection);
  if (state === "lost") {
    return (
      <p class="banner" role="alert">
        <strong>The daemon is not answering.</strong> Jobs go on, and this page reconnects by
        itself. To start it, run <code>jobctl daemon start</code>
      </p>
    );
  }
  return state !== "locked" ? null : (
    <p class="banner" role="alert">
      <strong>This browser is not signed in.</strong> Run <code>jobctl dashboard</code> and open the
      link that it prints.
    </p>
  );
}

function ConnectionLight() {
  const state = useSignal(connection);
  const words = { connecting: "Connecting", live: "Live", lost: "Offline", locked: "Signed out" };
  return <span class={`connection ${state}`}>{words[state]}</span>;
}

export function Shell() {
  const url = useSignal(address);
  const otherTheme = useSignal(theme) === "dark" ? "light" : "dark";
  const [, first = "", id = ""] = url.pathname.split("/");
  const section = `/${first}`;
  const page = `${section}/${id}`;
  const main = useRef<HTMLElement>(null);
  const shownPage = useRef(page);
  if (!id) lastQueries.set(section, url.search);

  useLayoutEffect(() => {
    if (shownPage.current === page) return;
    shownPage.current = page;
    scrollTo(0, 0);
    main.current?.focus({ preventScroll: true });
  }, [page]);

  return (
    <>
      <button type="button" class="skip" onClick={() => main.current?.focus()}>
        Skip to the content
      </button>
      <header>
        <span class="brand">
          <img src="/icon.svg" alt="" width={20} height={20} />
          jobctl
        </span>
        <nav aria-label="Views">
          {sections.map(({ path, title }) => (
            <a
              key={path}
              href={path + (lastQueries.get(path) ?? "")}
              aria-current={path === section ? "page" : undefined}
            >
              {title}
            </a>
          ))}
        </nav>
        <ConnectionLight />
        <button
          type="button"
          class="icon"
          aria-label={`Use the ${otherTheme} theme`}
          title={`Use the ${otherTheme} theme`}
          onClick={toggleTheme}
        >
          <span class="half-moon" />
        </button>
        <button
          type="button"
          class="icon"
          aria-label="Keyboard shortcuts"
          title="Keyboard shortcuts"
          onClick={showShortcuts}
        >
          ?
        </button>
      </header>
      <main ref={main} tabIndex={-1}>
        <Page key={page} section={section} id={id} />
      </main>
      <div class="overlays">
        <Toast />
        <ConnectionBanner />
      </div>
      <Dialog />
    </>
  );
}
