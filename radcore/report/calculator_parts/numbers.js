// Reads a typed number by the steps of radcore.domain.values, which sends every pattern, word, unit, limit and message.

class NumberReader {
  constructor(grammar) {
    const patterns = Object.entries(grammar.patterns).map(([name, source]) => [name, new RegExp(source, "gu")]);
    Object.assign(this, { grammar }, Object.fromEntries(patterns));
  }

  // The value in the variable's unit, or NaN. `code` and `problem` say why it was refused, or what to check.
  read(typed, rules) {
    const { grammar } = this;
    const text = typed.trim();
    const found = (code, gaps = {}, value = NaN) => {
      const problem = rules.messages[code].join(" ").replace(/\{(\w+)\}/g, (_, gap) => ({ text, ...gaps })[gap]);
      return { value, code, problem };
    };
    const within = (value, [low, high]) => Number.isFinite(value) && value >= (low ?? value) && value <= (high ?? value);
    if (grammar.missing.includes(text.toLowerCase())) return { value: NaN };
    const numeral = this.readNumeral(text);
    if (!numeral) {
      const isNegative = rules.normal !== null && grammar.negative_results.includes(this.key(text));
      return isNegative ? found("negative-marker", {}, rules.normal) : found("not-a-number");
    }
    const { flag, readings } = numeral;
    if (flag && (!rules.takes_flags || (rules.flag_needs_unit && !numeral.unit))) return found("unclear-flag", { flag });
    const isFlag = grammar.flag_letters.includes(numeral.unit) && rules.takes_flags && !rules.flag_needs_unit;
    const unit = isFlag ? "" : numeral.unit;
    const factor = unit ? new Map(Object.entries(rules.factors)).get(this.key(unit, grammar.unit_spellings)) : 1;
    if (factor === undefined) return found("unknown-unit", { unit });
    const [fraction, whole = fraction] = Object.values(readings).sort((a, b) => Math.abs(a) - Math.abs(b));
    let value = fraction * factor;
    if (fraction !== whole && within(whole * factor, rules.possible)) {
      if (!text.includes(".") || rules.normal !== null) return found("ambiguous-number", { fraction, whole, decimal: this.format(fraction) });
      value = readings["."] * factor;
    }
    if (!within(value, rules.possible)) return found("impossible-value");
    const result = numeral.bound ? this.beyondLimit(value, /^[<≤]/.test(numeral.bound), rules) : value;
    return within(value, rules.plausible) ? { value: result } : found("implausible-value", {}, result);
  }

  // The number that stands in for a result below or above a limit.
  beyondLimit(limit, isBelow, { beyond, plausible, possible, ceiling, normal, upper_normal }) {
    if (!beyond) return limit;
    const value = limit * beyond[Number(isBelow !== limit > 0)];
    if (!isBelow) {
      const ends = [plausible[1], possible[1], ceiling].filter((end) => end !== null && end >= limit);
      return Math.min(value, (limit + Math.min(...ends)) / 2);
    }
    const ends = [plausible[0], possible[0]].filter((end) => end !== null && end <= limit);
    const below = Math.max(value, (limit + Math.max(...ends)) / 2);
    return normal && limit <= upper_normal ? Math.min(below, normal) : below;
  }

  // Text that reads back as the value.
  format(value) {
    return new Set(Object.values(this.readNumeral(String(value)).readings)).size > 1 ? `${value}0` : String(value);
  }

  readNumeral(typed) {
    const whole = (pattern, text) => new RegExp(`^(?:${pattern})$`, "u").exec(text);
    const { patterns, grouped } = this.grammar;
    if (typed.search(this.raised_digit) >= 0) return null;
    const text = typed.normalize("NFKC").replace(this.minus_sign, "-").trim();
    const negative = whole(patterns.accountants_negative, text);
    const match = whole(patterns.numeral, negative ? `-${negative[1] ?? negative[2]}` : text);
    if (!match) return null;
    const { bound, sign, exponent = "", unit = "", flag } = match.groups;
    const digits = match.groups.digits.replace(this.group_separator, "");
    const readings = {};
    for (const [mark, other] of [".,", ",."]) {
      if (whole(grouped[mark], digits) && !(exponent && digits.includes(other))) {
        readings[mark] = Number(sign + digits.replaceAll(other, "").replace(mark, ".") + exponent);
      }
    }
    const values = Object.values(readings);
    return values.length && values.every(Number.isFinite) ? { readings, unit, bound, flag: flag.trim() } : null;
  }

  key(text, spellings = []) {
    const folded = spellings.reduce((key, pair) => key.replaceAll(...pair), text.normalize("NFKD").toLowerCase());
    return folded.replace(this.not_alphanumeric, "") || text;
  }
}
