// The images that go with a message. The gateway has the same rules, and the last word.

import { recallImage, rememberImage } from "../../../gateway/imageStore";
import { LOCAL_HOST } from "../../../gateway/locator";
import type { Attachment } from "../../../gateway/protocol";
import { randomId } from "../../../gateway/storage";

const MOST = 20;
const MIB_HERE = 18.75; // They travel in base64, in a frame of 25 MiB.
const MIB_ELSEWHERE = 12;
const SIGNATURES = {
  "image/png": /^\x89PNG/,
  "image/jpeg": /^\xff\xd8\xff/,
  "image/gif": /^GIF8[79]a/,
  "image/webp": /^RIFF.{4}WEBP/s,
};
const SIGNATURE_BYTES = 12;

export const IMAGE_TYPES = Object.keys(SIGNATURES);

export interface Attached {
  id: string;
  size: number;
}

/** Store files that are to join the images `present`, or throw why they cannot. */
export async function attach(files: File[], present: Attached[], hostId: string) {
  if (present.length + files.length > MOST) {
    throw new Error(`A message may have ${MOST} images at most. Send the rest in another.`);
  }
  const images = await Promise.all(files.map(asImage));
  const mib = hostId === LOCAL_HOST ? MIB_HERE : MIB_ELSEWHERE;
  if ([...present, ...images].reduce((all, { size }) => all + size, 0) > mib * 2 ** 20) {
    throw new Error(`A message's images may be ${mib} MiB in all. Attach fewer or smaller ones.`);
  }
  const urls = await Promise.all(images.map(dataUrl));
  const added = images.map(({ size }) => ({ id: randomId(), size }));
  await Promise.all(added.map(({ id }, at) => rememberImage(id, urls[at]!)));
  return added;
}

export async function attachment({ id }: Attached, at: number): Promise<Attachment> {
  const url = await recallImage(id);
  if (!url)
    throw new Error(`This browser has lost image ${at + 1}. Remove it, and attach it again.`);
  return {
    mimeType: url.slice("data:".length, url.indexOf(";")),
    content: url.slice(url.indexOf(",") + 1),
  };
}

/** A file's own `type` only repeats its name's ending, so its first bytes decide. */
async function asImage(file: File): Promise<File> {
  const start = await file
    .slice(0, SIGNATURE_BYTES)
    .arrayBuffer()
    .catch(() => Promise.reject(unreadable(file)));
  const text = String.fromCharCode(...new Uint8Array(start));
  const [type] = Object.entries(SIGNATURES).find(([, signature]) => signature.test(text)) ?? [];
  if (!type) throw new Error(`${file.name} is not a PNG, JPEG, GIF or WebP image.`);
  const picture = await createImageBitmap(file).catch(() => undefined);
  if (!picture) throw new Error(`${file.name} is damaged. Save it again, or choose another image.`);
  picture.close();
  return new File([file], file.name, { type });
}

const unreadable = ({ name }: File) => new Error(`${name} could not be read. Attach it again.`);

const dataUrl = (file: File) =>
  new Promise<string>((resolve, reject) => {
    const reader = new FileReader();
    reader.addEventListener("load", () => resolve(reader.result as string));
    reader.addEventListener("error", () => reject(unreadable(file)));
    reader.readAsDataURL(file);
  });
