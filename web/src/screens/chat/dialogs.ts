import { lazy } from "../../ui/lazy";

export const ArchiveChat = lazy(async () => (await import("./confirmations")).ArchiveChat);
export const ChangeFolder = lazy(async () => (await import("./ChangeFolder")).ChangeFolder);
export const ChatSettings = lazy(async () => (await import("./ChatSettings")).ChatSettings);
export const DeleteChat = lazy(async () => (await import("./confirmations")).DeleteChat);
export const HandBack = lazy(async () => (await import("./HandBack")).HandBack);
export const ResetChat = lazy(async () => (await import("./confirmations")).ResetChat);
