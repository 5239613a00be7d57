-- As support.once, for an object that the abuse test may close: it is then made again.
return function(make, ...)
  local arguments, object = table.pack(...), nil
  return function()
    if not object or object.closed then
      object = make(table.unpack(arguments, 1, arguments.n))
    end
    return object
  end
end
