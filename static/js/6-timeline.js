// A link to an old comment opens the timeline as far back as that comment.
(async () => {
  const id = /^#(comment-\d+)$/.exec(location.hash)?.[1];
  const earlier = () => document.querySelector("#timeline > header a");
  let tried;
  while (id && !document.getElementById(id) && earlier() && earlier().search !== tried) {
    tried = earlier().search;
    await Live.visit(`${tried}#${id}`);
    document.getElementById(id)?.scrollIntoView();
  }
})();
