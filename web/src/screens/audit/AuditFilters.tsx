// The audit log's filters, which live in the address.

import { LOCAL_HOST } from "../../gateway/locator";
import { hostLabel } from "../../state/hosts";
import { machines } from "../../state/shell";
import { address, go } from "../../state/route";

const REST_OF_MINUTE_MS = 59_999;

const filter = (name: string) => address.value.searchParams.get(name)?.trim() || undefined;

function time(name: string, plusMs = 0): number | undefined {
  const at = Date.parse(filter(name) ?? "");
  return Number.isNaN(at) ? undefined : Math.max(at + plusMs, 0);
}

export const auditQuery = () => ({
  hostId: filter("host"),
  threadId: filter("thread"),
  since: time("since"),
  until: time("until", REST_OF_MINUTE_MS),
  before: Number(filter("before")) || undefined,
});

/** Any change starts again from the newest entry, unless it says otherwise. */
export function auditPath(changes: Record<string, string>): string {
  const all = { ...Object.fromEntries(address.value.searchParams), before: "", ...changes };
  const params = new URLSearchParams(Object.entries(all).filter(([, value]) => value));
  return `/audit${String(params) && `?${params}`}`;
}

export function AuditFilters() {
  const host = filter("host");
  const known = machines.value?.map(({ hostId }) => hostId) ?? [];
  const hostIds = new Set([LOCAL_HOST, ...known, host ?? LOCAL_HOST]);
  return (
    <div class="audit-filters" role="search">
      <label class="field">
        Machine
        <select
          value={host ?? ""}
          onChange={({ currentTarget }) => go(auditPath({ host: currentTarget.value }))}
        >
          <option value="">All machines</option>
          {[...hostIds].map((id) => (
            <option key={id} value={id}>
              {hostLabel(id)}
            </option>
          ))}
        </select>
      </label>
      <Field name="thread" label="Session" placeholder="Either end of its id" />
      <Field name="since" label="From" type="datetime-local" />
      <Field name="until" label="Until" type="datetime-local" />
    </div>
  );
}

interface FieldProps {
  name: string;
  label: string;
  type?: "datetime-local";
  placeholder?: string;
}

function Field({ name, label, type, placeholder }: FieldProps) {
  return (
    <label class="field">
      {label}
      <input
        {...(type ? { type } : { placeholder })}
        maxLength={64}
        value={filter(name) ?? ""}
        onInput={({ currentTarget }) =>
          go(auditPath({ [name]: currentTarget.value }), { replace: true })
        }
      />
    </label>
  );
}
