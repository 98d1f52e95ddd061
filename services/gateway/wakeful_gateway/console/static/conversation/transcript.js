// A session's cards. It opens at the end and pages back, and draws only what the gateway stored.

import { insist } from "../api.js";
import { arrange, h } from "../dom.js";
import { touchedBy } from "../feed.js";
import { Markdown } from "../markdown.js";
import { emptyState } from "../shell/layout.js";
import { moreButton } from "../shell/lists.js";
import { oneAtATime } from "../timing.js";
import { stateOf } from "../words.js";
import { drawCard, newCard, speechOf } from "./card.js";
import { Live } from "./live.js";
import { relayedBetween, relayedCard } from "./relayed.js";

const PAGE = 30;
const FETCHED_TOGETHER = 20;
const NEAR_END_PIXELS = 80;

export class Transcript {
  #cards = h("div.cards", { role: "log", "aria-label": "Conversation" });
  #earlier = moreButton(() => this.#pageBack(), "Earlier messages");
  #empty = emptyState(
    "Nothing here yet",
    "Every message you send is kept, and gets an outcome you can see.",
  );
  element = h("div.scroller", {}, h("div.column", {}, this.#earlier, this.#cards));
  #live = new Live();
  // `{input, card}` by the input's id.
  #entries = new Map();
  // The cards of relayed speech by event, and the event after which all have been looked for.
  #relayed = new Map();
  #searchedFrom;
  #stale = new Set();
  #pageToken = "";
  #wantsPage = true;
  #openedAt;
  #following = true;
  #scrollTop = 0;
  #width = 0;

  /** `onInput` is told of each input that is fetched. */
  constructor(session, signal, onInput) {
    Object.assign(this, { session, signal, onInput, markdown: new Markdown(signal) });
    this.element.addEventListener("scroll", () => {
      const { scrollHeight, scrollTop, clientHeight, clientWidth } = this.element;
      const atEnd = scrollHeight - scrollTop - clientHeight < NEAR_END_PIXELS;
      // Only scrolling up leaves the end; a card that grows, or a phone that turns, does not.
      const wentUp = scrollTop < this.#scrollTop && clientWidth === this.#width;
      this.#following = atEnd || (this.#following && !wentUp);
      [this.#scrollTop, this.#width] = [scrollTop, clientWidth];
      if (scrollTop < NEAR_END_PIXELS && this.#pageToken) this.#earlier.click();
    });
    const resizes = new ResizeObserver(() => this.#following && this.scrollToEnd());
    resizes.observe(this.element);
    resizes.observe(this.#cards);
  }

  /** Returns the event to follow the session from. */
  async open() {
    await this.#update();
    return this.#openedAt;
  }

  async take(item) {
    this.#live.take(item);
    if (item.event?.relayed) this.#addRelayed([item.event]);
    if (item.event) await this.refresh(touchedBy(item.event));
  }

  /** Only a shared session can have relayed speech, so no other has its journal read for it. */
  showRelayed() {
    this.#searchedFrom ??= this.#openedAt;
    return this.#update();
  }

  async refresh(ids) {
    for (const id of ids) this.#stale.add(id);
    if (ids.length) await this.#update();
  }

  scrollToEnd() {
    this.element.scrollTop = this.element.scrollHeight;
  }

  #pageBack() {
    this.#wantsPage = true;
    return this.#update();
  }

  // Pages and single inputs are fetched in turn, so an older answer never replaces a newer one.
  #update = oneAtATime(async () => {
    if (this.#wantsPage) await this.#fetchPage();
    if (this.#searchedFrom > this.#oldestSeq()) await this.#fetchRelayed();
    while (this.#stale.size) await this.#fetchStale();
  });

  async #fetchPage() {
    const request = {
      session: this.session,
      page_token: this.#pageToken,
      page_size: PAGE,
      newest_first: true,
    };
    const page = await insist("ListInputs", request, this.signal);
    await this.markdown.prepare(page.inputs);
    this.#openedAt ??= page.last_seq;
    this.#wantsPage = false;
    const fromEnd = this.element.scrollHeight - this.element.scrollTop;
    this.#pageToken = page.next_page_token;
    this.#earlier.hidden = !this.#pageToken;
    this.#draw(page.inputs);
    this.element.scrollTop = this.element.scrollHeight - fromEnd;
  }

  async #fetchStale() {
    const ids = [...this.#stale].slice(0, FETCHED_TOGETHER);
    for (const id of ids) this.#stale.delete(id);
    const replies = await Promise.all(
      ids.map((input_id) => insist("GetInput", { input_id }, this.signal)),
    );
    // An input that is older than the loaded pages comes with its own page.
    const inputs = replies.map(({ input }) => input).filter(({ seq }) => seq >= this.#oldestSeq());
    await this.markdown.prepare(inputs);
    this.#draw(inputs);
  }

  async #fetchRelayed() {
    const from = this.#oldestSeq();
    this.#addRelayed(await relayedBetween(this.session, from, this.#searchedFrom, this.signal));
    this.#searchedFrom = from;
  }

  #addRelayed(events) {
    for (const event of events) this.#relayed.set(event.seq, relayedCard(event));
    this.#draw([]);
  }

  #oldestSeq() {
    return this.#pageToken ? this.#inOrder()[0].input.seq : 0;
  }

  #inOrder() {
    return [...this.#entries.values()].sort((a, b) => a.input.seq - b.input.seq);
  }

  #draw(inputs) {
    for (const input of inputs) {
      this.#entries.set(input.id, { input, card: this.#entries.get(input.id)?.card ?? newCard() });
      this.onInput(input);
    }
    const entries = this.#inOrder();
    // Inputs that shared a turn share its speech, prose, call and progress. The latest shows them.
    const shown = new Set();
    const first = (key) => !shown.has(key) && shown.add(key);
    for (const { input, card } of entries.toReversed()) {
      drawCard(card, input, this.markdown, {
        speech: speechOf(input).filter(({ seq }) => first(seq)),
        unsent: first(input.attempts.at(-1).changed_seq) ? input.unsent : "",
        effect: input.effect && first(`effect ${input.effect.key}`),
        live: stateOf(input) === "running" && first("live") && this.#live.element,
      });
    }
    const bySeq = [...entries.map(({ input, card }) => [input.seq, card]), ...this.#relayed];
    const cards = bySeq.sort(([a], [b]) => a - b).map(([, card]) => card);
    arrange(this.#cards, cards.length ? cards : [this.#empty]);
  }
}
