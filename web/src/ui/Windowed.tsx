// A scrolling column of blocks of unknown height. Only those near the view are in the DOM, and
// what is in view stays put when blocks above it come or change their size.
//
// On iOS, setting `scrollTop` ends the glide that a finger began. So until the view is at rest,
// the column is shifted by its margin instead.

import { Component, createRef, type ComponentChildren } from "preact";
import { rove } from "./roving";

const KEPT_PX = 1200;
const NEAR_EDGE_PX = 700;
const AT_END_PX = 24;
const AT_REST_MS = 150;

/** The first block in view, and how much of it is above the view. */
export interface Bookmark {
  key: string;
  offset: number;
}

interface Props<B> {
  blocks: B[];
  draw: (block: B, at: number) => ComponentChildren;
  label: string;
  /** The blocks hold rows, which are one stop for Tab between them. */
  ofRows?: boolean;
  /** The blocks are the items of a list of this name. */
  listName?: string;
  /** Take a block to be this high until it has been drawn. Without it, each is drawn once. */
  guessedHeight?: number;
  /** Start at the end, and stay there for as long as the reader does. */
  fromEnd?: boolean;
  /** Start with this in view instead. */
  startAt?: (view: Element) => Element | Range | undefined;
  /** Or start where an earlier column of these blocks was left. */
  resumeAt?: Bookmark;
  onLeave?: (at?: Bookmark) => void;
  onNearStart?: () => void;
  onNearEnd?: () => void;
  before?: ComponentChildren;
  after?: ComponentChildren;
}

export class Windowed<B extends { key: string }> extends Component<Props<B>> {
  #view = createRef<HTMLDivElement>();
  #column = createRef<HTMLDivElement>();
  #heights = new Map<string, number>();
  #near = new Set<string>();
  #anchor: { key: string; top: number } | undefined;
  #atEnd = this.props.fromEnd === true;
  #scrollTop = 0;
  #viewHeight = 0;
  #wasHidden = false;
  /** The timer that runs while a finger moves the view, and while it glides on. */
  #gliding: number | undefined;
  #shift = 0;
  #stopRoving: (() => void) | undefined;
  #resizes = new ResizeObserver(() => this.#settle());

  override componentDidMount() {
    const view = this.#view.current!;
    this.#resizes.observe(view);
    this.#resizes.observe(view.firstElementChild!);
    view.addEventListener("touchmove", this.#glide, { passive: true });
    if (this.props.ofRows) this.#stopRoving = rove(view);
    const start = this.props.startAt?.(view)?.getBoundingClientRect();
    if (start) {
      view.scrollTop += start.top - view.getBoundingClientRect().top - view.clientHeight / 3;
      this.#atEnd = this.props.fromEnd === true && view.scrollHeight <= view.clientHeight;
    }
    const { key, offset = 0 } = this.props.resumeAt ?? {};
    const left = this.#drawn().find((block) => block.dataset.key === key);
    if (left) {
      view.scrollTop = left.getBoundingClientRect().top - view.getBoundingClientRect().top + offset;
    }
    this.#settle();
  }

  override componentDidUpdate() {
    this.#settle();
  }

  override componentWillUnmount() {
    this.#resizes.disconnect();
    this.#gliding = undefined;
    this.#stopRoving?.();
    const anchor = this.#scrollTop > 0 ? this.#anchor : undefined;
    this.props.onLeave?.(anchor && { key: anchor.key, offset: this.#scrollTop - anchor.top });
  }

  scrollToEnd() {
    this.#atEnd = true;
    this.#settle();
  }

  #scrolled = () => {
    if (this.#gliding) this.#glide();
    this.#settle();
  };

  #glide = () => {
    clearTimeout(this.#gliding);
    // After long work the timer is due before the next scroll is heard of, so it waits for a frame.
    const restIfStill = () => this.#gliding === timer && this.#rest();
    const timer = window.setTimeout(() => requestAnimationFrame(restIfStill), AT_REST_MS);
    this.#gliding = timer;
  };

  #rest() {
    const view = this.#view.current!;
    this.#gliding = undefined;
    if (this.#shift) {
      const top = (view.clientHeight ? view.scrollTop : this.#scrollTop) + this.#shift;
      this.#shiftBy(-this.#shift);
      view.scrollTop = this.#scrollTop = top;
      this.#anchor = undefined;
    }
    this.#settle();
  }

  #shiftBy(pixels: number) {
    this.#shift += pixels;
    const { style } = this.#view.current!.firstElementChild as HTMLElement;
    style.marginTop = `${-this.#shift}px`;
  }

  /** A scroll's event comes a frame late, so an update may be the first to see the reader move. */
  #noteScroll({ scrollTop, scrollHeight, clientHeight }: Element) {
    // A view that grows is scrolled by the browser, which is not the reader leaving the end.
    if (this.props.fromEnd && scrollTop !== this.#scrollTop && clientHeight <= this.#viewHeight) {
      const atEnd = scrollHeight - scrollTop - clientHeight < AT_END_PX;
      this.#atEnd = atEnd || (this.#atEnd && scrollTop > this.#scrollTop);
    }
  }

  /** Opening something must not scroll it out of sight. */
  #clicked = ({ target }: Event) => {
    if ((target as Element).closest("summary, .reveal")) this.#atEnd = false;
  };

  #settle() {
    const view = this.#view.current;
    if (!view?.clientHeight) return void (this.#wasHidden = this.#viewHeight > 0);
    if (this.#wasHidden) view.scrollTop = this.#scrollTop; // Not every browser keeps it.
    this.#wasHidden = false;
    this.#noteScroll(view);
    for (const element of this.#drawn()) {
      this.#heights.set(element.dataset.key!, element.getBoundingClientRect().height);
    }
    let places = this.#places();
    const anchored = places.find(({ key }) => key === this.#anchor?.key);
    const drift = anchored && this.#anchor ? anchored.top - this.#anchor.top : 0;
    const atStart = !this.props.fromEnd && view.scrollTop === 0;
    const hasDrifted = !atStart && Math.abs(drift) >= 0.5;
    if (this.#gliding) {
      if (hasDrifted) {
        this.#shiftBy(drift);
        places = this.#places();
      }
    } else if (this.#atEnd) view.scrollTop = view.scrollHeight;
    else if (hasDrifted) view.scrollTop += drift;

    const top = (this.#scrollTop = view.scrollTop);
    const bottom = top + (this.#viewHeight = view.clientHeight);
    this.#anchor = places.find((place) => place.bottom > top);
    const near = places.filter((p) => p.bottom > top - KEPT_PX && p.top < bottom + KEPT_PX);
    const keys = new Set(near.map(({ key }) => key));
    const same = keys.size === this.#drawn().length && near.every(({ key }) => this.#near.has(key));
    this.#near = keys;
    if (!same) this.forceUpdate();
    if (top + this.#shift < NEAR_EDGE_PX) this.props.onNearStart?.();
    if (view.scrollHeight - bottom < NEAR_EDGE_PX) this.props.onNearEnd?.();
  }

  /** A selector would search everything inside the blocks too, and a long reply holds a lot. */
  #drawn() {
    const children = [...this.#column.current!.children] as HTMLElement[];
    return children.filter((child) => child.classList.contains("block"));
  }

  #heightOf = (key: string) => this.#heights.get(key) ?? this.props.guessedHeight;

  #places() {
    let bottom = this.#column.current!.offsetTop;
    return this.props.blocks.map(({ key }) => {
      const top = bottom;
      bottom += this.#heightOf(key) ?? 0;
      return { key, top, bottom };
    });
  }

  override render({ blocks, draw, label, ofRows, listName, before, after }: Props<B>) {
    const children: ComponentChildren[] = [];
    let gap = 0;
    const fillGap = (key: string) => {
      if (gap) children.push(<div key={`gap ${key}`} style={{ height: `${gap}px` }} />);
      gap = 0;
    };
    blocks.forEach((block, at) => {
      const height = this.#heightOf(block.key);
      if (height !== undefined && !this.#near.has(block.key)) return void (gap += height);
      fillGap(block.key);
      children.push(
        <div
          key={block.key}
          class="block"
          role={listName ? "listitem" : undefined}
          data-key={block.key}
        >
          {draw(block, at)}
        </div>,
      );
    });
    fillGap("");
    return (
      <div
        class="scroller"
        ref={this.#view}
        role="group"
        aria-label={label}
        tabIndex={ofRows ? undefined : 0}
        onScroll={this.#scrolled}
        onClick={this.#clicked}
      >
        <div class="scrolled">
          {before}
          <div ref={this.#column} role={listName ? "list" : undefined} aria-label={listName}>
            {children}
          </div>
          {after}
        </div>
      </div>
    );
  }
}
