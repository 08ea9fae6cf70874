import { useState } from "preact/hooks";
import { apiUrl, get, type Query, runRoute } from "../../api/client";
import { useLive } from "../../api/live";
import { type Artifact, type FullRun, isFinished } from "../../api/types";
import { useQuery } from "../../app/address";
import { moment, size } from "../../app/format";
import { Empty, Pending } from "../../parts/basics";
import { Filter, Pager, pageIn } from "../../parts/controls";
import { type Column, Table } from "../../parts/table";

const pageSize = 60;
const largestPreview = 20 * 2 ** 20;

function isPicture({ name, link, size: bytes }: Artifact): boolean {
  return link === null && bytes <= largestPreview && /\.(png|jpe?g|gif|webp)$/i.test(name);
}

function Preview({ name, url }: { name: string; url: string }) {
  const [brokenUrl, setBrokenUrl] = useState("");
  return (
    <li class="panel">
      {brokenUrl === url ? (
        <span class="picture muted">Not an image</span>
      ) : (
        <a class="picture" href={url} target="_blank" rel="noopener">
          <img src={url} alt={name} loading="lazy" onError={() => setBrokenUrl(url)} />
        </a>
      )}
      <bdi title={name}>{name}</bdi>
    </li>
  );
}

export function Artifacts({ run }: { run: FullRun }) {
  const query = useQuery();
  const load = () => get<{ artifacts: Artifact[] }>(runRoute(run.id, "artifacts"));
  const live = useLive(run.id, load, { paceMs: 3000, ticks: true, isFinal: isFinished(run.state) });
  if (!live.data) return <Pending of={live} />;
  if (live.data.artifacts.length === 0) {
    return (
      <Empty title="No artifacts">
        Files that the job makes or changes in its folder or in <code>$JOBCTL_OUTPUT_DIR</code> are
        listed here.
      </Empty>
    );
  }
  const filter = (query.get("files") ?? "").toLowerCase();
  const found = live.data.artifacts.filter(({ name }) => name.toLowerCase().includes(filter));
  const shown = found.slice((pageIn(query) - 1) * pageSize, pageIn(query) * pageSize);
  const urlOf = ({ path }: Artifact, more?: Query) =>
    apiUrl(runRoute(run.id, "file"), { path, ...more });
  const nameCell = (file: Artifact) =>
    file.link === null ? (
      <a href={urlOf(file)} download={file.name.split("/").at(-1)}>
        <bdi>{file.name}</bdi>
      </a>
    ) : (
      <>
        <bdi>{file.name}</bdi>{" "}
        <span class="muted">
          links to <bdi>{file.link}</bdi>
        </span>
      </>
    );
  const columns: Column<Artifact>[] = [
    { key: "name", title: "File", width: 220, grows: true, cell: nameCell },
    { key: "time", title: "Written", width: 124, cell: (file) => moment(file.modified_at) },
    { key: "size", title: "Size", width: 100, isNumber: true, cell: (file) => size(file.size) },
  ];
  return (
    <>
      <div class="toolbar">
        <Filter label="Filter files" name="files" />
        <span class="muted">
          To copy them all: <code>jobctl fetch {run.id}</code>
        </span>
        <span class="tools">
          <Pager total={found.length} pageSize={pageSize} />
        </span>
      </div>
      <ul class="previews">
        {shown.filter(isPicture).map((file) => (
          <Preview
            key={file.path}
            name={file.name}
            url={urlOf(file, { inline: true, version: file.modified_at })}
          />
        ))}
      </ul>
      <div class="panel">
        <Table label="Artifacts" columns={columns} rows={shown} keyOf={(file) => file.path} />
      </div>
    </>
  );
}
