"""A stand-in for Telegram's Bot API on loopback, which refuses what Telegram would."""

import itertools
import json
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote

from telegram.constants import (
    CallbackQueryLimit,
    InlineKeyboardButtonLimit,
    InlineKeyboardMarkupLimit,
    MessageLimit,
)

from tests.kit.gateway import eventually

TOKEN = "4242:the-secret-of-the-stand-in"
BOT = {"id": 4242, "is_bot": True, "first_name": "Pilot", "username": "PilotBot"}
_UPGRADED = "Bad Request: group chat was upgraded to a supergroup chat"


class ApiError(Exception):
    def __init__(self, status, description, **parameters):
        self.body = {"ok": False, "error_code": status, "description": description}
        if parameters:
            self.body["parameters"] = parameters


def buttons(message):
    rows = message.get("reply_markup", {}).get("inline_keyboard", [])
    return {button["text"]: button["callback_data"] for row in rows for button in row}


def in_topic(topic):
    return {"message_thread_id": topic, "is_topic_message": True}


class Telegram:
    """`violations` are the requests that a correct bot never makes."""

    def __init__(self):
        self.messages, self.violations, self.toasts = [], [], {}
        self.blocked, self.down, self.limit_next = set(), False, False
        self.supergroups, self.polls = {}, 0
        self.updates, self._files, self._read = [], {}, {}
        self._ids = itertools.count(1000)
        self._limited_until = {}
        self._changed = threading.Condition()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _handler_for(self))
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    def say(self, user, text, *, chat=None, reply_to=None, photo=None, **fields):
        message = self._message(chat or user, _user(user)) | fields
        if photo:
            self._files[file_id := f"file{next(self._ids)}"] = photo
            size = {"file_id": file_id, "file_unique_id": file_id, "width": 1, "height": 1}
            message |= {"photo": [size], "caption": text}
        elif text:
            message["text"] = text
        if reply_to:
            message["reply_to_message"] = reply_to
        return self.push({"update_id": next(self._ids), "message": message})

    def tap(self, user, message, data):
        press = {"id": str(next(self._ids)), "from": _user(user), "chat_instance": "1"}
        query = press | {"message": message, "data": data}
        self.push({"update_id": next(self._ids), "callback_query": query})
        return press["id"]

    async def press(self, user, message, label):
        """Give the words that the bot shows for it."""
        press_id = self.tap(user, message, buttons(message)[label])
        await eventually(lambda: press_id in self.toasts)
        return self.toasts[press_id]

    def push(self, update):
        with self._changed:
            self.updates.append(update)
            self._changed.notify_all()
        return update

    def sent_to(self, chat):
        return [message for message in self.messages if message["chat"]["id"] == chat]

    async def next(self, chat, words=""):
        """Give the next message in a conversation, so that a lost or doubled one shows."""
        position = self._read[chat] = self._read.get(chat, -1) + 1
        message = (await eventually(lambda: self.sent_to(chat)[position:]))[0]
        assert words in message["text"], message["text"]
        return message

    def respond(self, path, params):
        *_, bot, name = path.split("/")
        if self.down:
            return 502, f"<html>Bad gateway for {path}</html>".encode()
        if path.startswith(f"/file/bot{TOKEN}/"):
            return 200, self._files[name]
        try:
            if bot != f"bot{TOKEN}":
                raise ApiError(401, "Unauthorized")
            with self._changed:
                return 200, json.dumps({"ok": True, "result": self._call(name, params)}).encode()
        except ApiError as error:
            if error.body["error_code"] == 400 and error.body["description"] != _UPGRADED:
                self.violations.append(error.body["description"])
            return error.body["error_code"], json.dumps(error.body).encode()

    def _call(self, method, params):
        match method:
            case "getMe":
                return BOT
            case "getUpdates":
                return self._poll(int(params.get("offset", 0)), float(params["timeout"]))
            case "getFile":
                return dict.fromkeys(("file_id", "file_unique_id", "file_path"), params["file_id"])
            case "sendMessage":
                return self._send(int(params["chat_id"]), params)
            case "editMessageReplyMarkup":
                sent = {str(m["message_id"]): m for m in self.sent_to(int(params["chat_id"]))}
                _require(params["message_id"] in sent, "message to edit not found")
                sent[params["message_id"]].update(_markup(params))
                return sent[params["message_id"]]
            case "answerCallbackQuery":
                text = params.get("text", "")
                longest = CallbackQueryLimit.ANSWER_CALLBACK_QUERY_TEXT_LENGTH
                _require(_units(text) <= longest, "MESSAGE_TOO_LONG")
                self.toasts[params["callback_query_id"]] = text
                return True
        raise ApiError(400, f"Bad Request: the stand-in has no {method}")

    def _poll(self, offset, seconds):
        self.updates = [update for update in self.updates if update["update_id"] >= offset]
        self._changed.wait_for(lambda: self.updates, seconds)
        self.polls += 1
        return self.updates[:100]

    def _send(self, chat, params):
        if new_id := self.supergroups.get(chat):
            raise ApiError(400, _UPGRADED, migrate_to_chat_id=new_id)
        if chat in self.blocked:
            raise ApiError(403, "Forbidden: bot was blocked by the user")
        _require(time.monotonic() >= self._limited_until.get(chat, 0), "retry_after was ignored")
        if self.limit_next:
            self.limit_next, self._limited_until[chat] = False, time.monotonic() + 1
            raise ApiError(429, "Too Many Requests: retry after 1", retry_after=1)
        text = params.get("text", "")
        _require(text.strip(), "message text is empty")
        _require(_units(text) <= MessageLimit.MAX_TEXT_LENGTH, "message is too long")
        _require(not params.keys() & {"parse_mode", "entities"}, "text would become markup")
        previews = json.loads(params.get("link_preview_options", "{}"))
        _require(previews.get("is_disabled"), "a link would be fetched")
        message = self._message(chat, BOT) | {"text": text} | _markup(params)
        if topic := params.get("message_thread_id"):
            message |= in_topic(int(topic))
        self.messages.append(message)
        return self.messages[-1]

    def _message(self, chat, sender):
        place = {"id": chat, "type": "private" if chat > 0 else "group"}
        return {"message_id": next(self._ids), "date": 1, "chat": place, "from": sender}


def _user(user_id):
    return {"id": user_id, "is_bot": False, "first_name": "Ada"}


def _units(text):
    return len(text.encode("utf-16-le")) // 2


def _require(condition, description):
    if not condition:
        raise ApiError(400, f"Bad Request: {description}")


def _markup(params):
    if "reply_markup" not in params:
        return {}
    markup = {"reply_markup": json.loads(params["reply_markup"])}
    data = buttons(markup).values()
    _require(len(data) <= InlineKeyboardMarkupLimit.TOTAL_BUTTON_NUMBER, "too many buttons")
    longest = InlineKeyboardButtonLimit.MAX_CALLBACK_DATA
    _require(all(0 < len(each.encode()) <= longest for each in data), "BUTTON_DATA_INVALID")
    return markup


def _handler_for(telegram):
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            form = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
            status, body = telegram.respond(unquote(self.path), dict(parse_qsl(form)))
            with suppress(ConnectionError):  # A gateway that stops leaves its poll behind.
                self.send_response(status)
                self.send_header("Content-Length", str(len(body)))
                self.end_headers()
                self.wfile.write(body)

        def do_GET(self):
            self.do_POST()

        def log_message(self, *_):
            pass

    return Handler
